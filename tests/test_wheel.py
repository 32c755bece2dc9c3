import subprocess
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

ROOT = Path(__file__).parents[1]
FOR_DEVELOPERS = {"bench", "bin", "docs", "e2e", "tests", ".ci"}


def test_the_wheel_holds_every_file_of_the_product_and_no_other():
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    files = [Path(line) for line in listed.decode().splitlines() if (ROOT / line).is_file()]
    needed = {str(each) for each in files if each.parts[1:] and each.parts[0] not in FOR_DEVELOPERS}
    held = {each.distribution_path for each in WheelBuilder(str(ROOT)).recurse_included_files()}
    assert held == {"app.py", *needed}
