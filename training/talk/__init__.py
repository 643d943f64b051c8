"""Made-up requests, with the cues that answer them, for the pocket Screenwriter."""
