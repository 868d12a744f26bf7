"""Rules with named reasons: addresses, domains and secrets."""
