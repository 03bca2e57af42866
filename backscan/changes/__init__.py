"""What a plan does to one object: its diff, its holds and its way back."""
