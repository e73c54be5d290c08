"""What every package needs: errors, safe files, typed options, and calls under limits."""
