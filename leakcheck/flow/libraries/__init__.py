"""What each library's calls mean."""
