"""Every write, as a plan that is shown, confirmed and then run."""
