"""The policy store, its status controller, and the policies that a run is given."""
