"""Accounts, what organisers do to teams, and throttles."""
