def write_model_report(d,r): pass
