"""record.py QUESTIONS ANSWERS [GLOB]: brings the folder ANSWERS up to date with the op cases in the folder QUESTIONS.

`make answers` runs this. An answer whose question has not changed is kept, so that the rounding of another machine does
not rewrite every line, unless GLOB matches its op.
"""

import sys
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from freedoms import fixes_of
from question import Question, read_questions
from raw_op import Refusal
from sketch import output_field
from sources import answer_to


def stored_lines(path: Path) -> dict[tuple[str, ...], str]:
    """The keys are pairs of a title and a checksum."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {tuple(line.split("\t")[:2]): line for line in lines}


def new_line(question: Question) -> str:
    try:
        answer = answer_to(question)
    except Refusal as refusal:
        references = Path(__file__).with_name("references.py")
        sys.exit(f"TensorFlow refuses {question.title}: {refusal}\nChange the case, or add its op to {references}.")
    fields = [output_field(output, fixes_of(question.title, i)) for i, output in enumerate(answer.outputs)]
    return "\t".join([question.title, question.checksum, answer.source, answer.precision, *fields])


def update_table(path: Path, questions: list[Question], again: str) -> None:
    stored = stored_lines(path)
    kept = [None if fnmatchcase(q.op, again) else stored.get((q.title, q.checksum)) for q in questions]
    path.write_text("".join(f"{line or new_line(question)}\n" for question, line in zip(questions, kept)))
    print(f"{path}: {kept.count(None)} of {len(questions)} answers computed")


def main(questions: str, answers: str, again: str = "") -> None:
    for table, group in groupby(read_questions(Path(questions)), lambda question: question.table):
        update_table(Path(answers) / f"{table}.tsv", list(group), again)


if __name__ == "__main__":
    main(*sys.argv[1:])
