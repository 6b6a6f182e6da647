import subprocess
import sys


def test_a_tensorflow_that_would_crash_on_numpy_1_is_refused_before_its_import(tmp_path):
    (record := tmp_path / 'tensorflow-2.22.1.dist-info').mkdir()
    (record / 'METADATA').write_text('Name: tensorflow\nVersion: 2.22.1\n')
    program = 'import numpy; numpy.__version__ = "1.26.4"; import srl_training.framework'
    result = subprocess.run(
        [sys.executable, '-c', program], cwd=tmp_path, capture_output=True, text=True
    )
    assert "pip install 'tensorflow<2.22'" in result.stderr.splitlines()[-1]
