"""Copy the manual's pages, and the files that they link to, into build/docs/.

The copy keeps the repository's layout, so that one relative link works in both. A linked directory
gets a page that lists it.
"""

import os
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]
STAGING_DIRECTORY = ROOT / "build/docs"
RELATIVE_LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")


def list_directory(directory: Path) -> str:
    names = sorted(path.name for path in directory.iterdir())
    links = [f"- [{name}]({name})" for name in names if not name.startswith((".", "__"))]
    return "\n".join([f"# {directory.relative_to(ROOT)}", "", *links])


def stage_path(source: Path) -> None:
    """Stage a file or directory and, recursively, its links. The builder reports broken ones."""
    page = source / "README.md" if source.is_dir() else source
    destination = STAGING_DIRECTORY / page.relative_to(ROOT)
    if destination.exists() or not source.exists():
        return
    destination.parent.mkdir(parents=True, exist_ok=True)
    if page.suffix != ".md":
        shutil.copyfile(page, destination)
        return

    def rewrite_link(link: re.Match[str]) -> str:
        return f"{link[0].rstrip('/')}/README.md" if (page.parent / link[0]).is_dir() else link[0]

    text = page.read_text("utf-8") if page.exists() else list_directory(source)
    destination.write_text(RELATIVE_LINK.sub(rewrite_link, text), "utf-8")
    for link in RELATIVE_LINK.findall(text):
        stage_path(Path(os.path.normpath(page.parent / link)))


if __name__ == "__main__":
    shutil.rmtree(STAGING_DIRECTORY, ignore_errors=True)
    for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")):
        stage_path(path)
