"""Accounts, sign-ins, announcements and throttles."""
