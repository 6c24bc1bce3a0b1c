"""Models of plants and of lone series: `identify`, its search and its report."""
