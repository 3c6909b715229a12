"""The service layer loads, runs and resumes workflows. It touches no terminal."""
