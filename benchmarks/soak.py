"""1,000 throws through the three nodes in lockstep: memory and pace at every 200th."""

import subprocess
import time

import psutil
from common import SRL, table

THROWS, EVERY = 1000, 200

command = [*SRL, 'launch', 'catch_sim', f'throws:={THROWS + 1}', 'lockstep:=true', 'seed:=51']
rows, caught, since_s = [], 0, None
with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as launch:
    for line in launch.stderr:
        if ': Throw ' not in line:
            print(line, end='')
            continue
        number, now_s = int(line.split()[-2].rstrip(':')), time.monotonic()
        caught += line.endswith('basket\n')
        since_s = since_s or now_s
        if number % EVERY == 0:
            nodes = {node.cmdline()[3]: node for node in launch.children()}
            memory = {
                f'{name} (MB)': node.memory_info().rss / 2**20 for name, node in nodes.items()
            }
            rows.append(
                {'throws': number, 'caught': caught, 's a throw': (now_s - since_s) / EVERY}
                | memory
            )
            since_s = now_s
assert launch.returncode == 0
table(rows)
