import pytest

from srl_common.errors import SrlError
from srl_common.files import atomic_write, claim_folder


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / 'result').write_text('old')
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / 'result') as file:
        file.write(b'new')
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [('result', 'old')]


def test_the_same_job_resumes_and_another_is_refused(tmp_path):
    claim_folder(tmp_path, {'seed': (1, 2)}, False, ['ours'])
    (tmp_path / 'ours').touch()
    claim_folder(tmp_path, {'seed': (1, 2)}, False, ['ours'])
    with pytest.raises(SrlError, match='--overwrite'):
        claim_folder(tmp_path, {'seed': 3}, False, ['ours'])
    assert (tmp_path / 'ours').exists()


def test_overwriting_spares_what_is_not_ours(tmp_path):
    for name in ('ours', 'thesis.tex'):
        (tmp_path / name).touch()
    claim_folder(tmp_path, {}, True, ['ours'])
    assert sorted(path.name for path in tmp_path.iterdir()) == ['recipe.json', 'thesis.tex']
