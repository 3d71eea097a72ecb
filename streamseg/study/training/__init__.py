"""Training the networks that ship. PyTorch is imported only here."""
