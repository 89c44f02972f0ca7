"""The tables and figures of a shared task's overview paper."""
