"""The two ways out: Egress for untrusted URLs, Service for what the operator configured."""
