"""What a drain, a maintenance window or the loss of nodes would do to the Pods of a cluster."""
