"""Small runs that several kinds of report are tried on."""

import csv
import io

AWKWARD_TEXTS = [
    "<script>document.title='changed'</script>",
    "<img src=x onerror=\"document.title='changed'\">",
    "=1+1",
    "]]> &amp; {{ 7 * 7 }}",
    "\x1b[2Jred\x07\uffff\u202e",
]
AWKWARD_FIELD = '=<b id="bold">'


def csv_text(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def model(steps, fields="{}", head=""):
    return f"pipeproof: 1\nname: m\n{head}inputs:\n  t: {{path: t.csv, fields: {fields}}}\nsteps:\n{steps}\n"


AWKWARD = {
    "m.yaml": model(
        f"  - name: s\n    description: <i>why</i>\n    impute: {{field: '{AWKWARD_FIELD}', value: x}}"
    ),
    "t.csv": csv_text(["k", AWKWARD_FIELD], *([n, ""] for n in range(5))),
    "run/s.csv": csv_text(["k", AWKWARD_FIELD], *enumerate(AWKWARD_TEXTS)),
    "run/run.json": '{"platform": "</dd><script>document.title=1</script>", "packages": [1, {"a": null}]}',
}

SECRET = {
    "m.yaml": model(
        "  - name: filled\n    impute: {field: email, value: nobody}\n"
        "  - name: adults\n    rowFilter: {field: age, keep: {range: '[18, inf)'}}\n"
        "    post: {short: 'output->forAll(r | r.email.size() < 3)'}",
        "{id: {id: true}, email: {tags: [pii]}, pin: {type: integer, tags: [pii]}}",
    ),
    "t.csv": "id,email,age,pin\n1,secret-a,30,987651\n2,,12,987652\n3,secret-c,40,987653\n",
    "run/filled.csv": "id,email,age,pin\n1,secret-a,30,987659\n2,secret-b,12,987652\n3,secret-c,41,987653\n",
    "run/adults.csv": "id,email,age,pin\n1,secret-a,30,secret-pin\n2,secret-b,12,987652\n",
}
