"""The dialogs are modal screens that open over the panes or the overview."""
