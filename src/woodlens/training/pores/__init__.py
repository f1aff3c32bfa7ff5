"""Training the networks that find pores, and drawing end grain for them to learn from."""
