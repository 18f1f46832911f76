"""The lab's network: cluster addresses, and the proxies that turn them into local sockets."""
