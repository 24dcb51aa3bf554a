"""What a batch shows that no single image does. It can lower an outcome, and never raises one."""
