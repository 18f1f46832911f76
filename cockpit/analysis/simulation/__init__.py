"""The HPA model, run over a load trace."""
