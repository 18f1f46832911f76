"""The lab's network gives out cluster addresses, and its proxies turn them into local sockets."""
