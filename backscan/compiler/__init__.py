"""Documents in, compiled policies out."""
