"""Complete analyses, each from event generation to an HTML report."""
