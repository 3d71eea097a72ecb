"""The running service: inputs play into streams, whose events go to outputs."""
