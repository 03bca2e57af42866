"""Rules that verify images: classic `verifyImages`, and ImageValidatingPolicy."""
