"""Runs or resumes `srl reproduce`, and copies the main tables of its report into the docs."""

import json

from common import RUNS, srl, table

srl('reproduce', '-o', RUNS / 'reproduce')
report = json.loads((RUNS / 'reproduce' / 'report.json').read_bytes())
table(report['Results']['table'], 'reproduction')
plateaus = report['Trained to a plateau']['table']
baselines = [row for row in report['Baselines']['table'] if row['scene'] == 'distractor']
figures = list(plateaus[0])[2:]
rows = [
    {'method': row.get('model') or row['method']} | {name: row[name] for name in figures}
    for row in plateaus + baselines
]
table(rows, 'baselines')
table(report["The paper's claims"]['table'])
