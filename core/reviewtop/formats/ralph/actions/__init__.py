"""What a person can do to a run of this family. Each is planned here, and applied by the operator."""
