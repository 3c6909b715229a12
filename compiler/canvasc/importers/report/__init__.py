"""Tells the user what an import needs: its grouped notes, and `.env.example`."""
