"""What the page's controls do. A message names one of these functions, and gives its arguments."""
