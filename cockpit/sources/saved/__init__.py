"""A cluster in files: taking a snapshot, and reading snapshots, dumps and manifests."""
