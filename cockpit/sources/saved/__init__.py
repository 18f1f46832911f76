"""Takes snapshots of a cluster, and reads snapshots, dumps and manifests."""
