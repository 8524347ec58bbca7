class Report:
    _pair = ("step", "outcome")
