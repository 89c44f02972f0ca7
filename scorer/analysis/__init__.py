"""Why a score is what it is: the HTML report on a submission, and the audit of the gold."""
