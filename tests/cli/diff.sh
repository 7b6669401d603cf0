# gtape diff.

diff_names_the_keys_that_differ() {
    echo '{"a": [1, 2], "b": 3, "c": [1]}' >first.json
    echo '{"a": [1.00001, 2], "b": 4, "c": [[1]], "d": 0}' >second.json
    exits 1 diff first.json second.json
    holds out 'b: 1 of 1 elements differ' 'c: the shapes are [1] and [1,1]' 'd: only in second.json'
    lacks out a:
    exits 1 diff first.json second.json --rtol 0
    holds out a:
    exits 0 diff first.json first.json
    echo '{"re": 1, "im": 2}' >up.json
    echo '{"re": 1, "im": -2}' >down.json
    exits 1 diff up.json down.json
    holds out '1+2j and 1-2j'
    refuses missing.npz diff first.json missing.npz
    refuses 'two files' diff first.json
}

diff_compares_across_types_and_formats_and_fails_on_a_nan() {
    T=FLOAT cube
    gtape run cube --feed '[0.1,"inf"]' -o narrow.npy
    gtape run cube --feed '[0.1,"inf"]' -o wide.csv --precision float64
    gtape run cube --feed '[[0.1],["inf"]]' -o column.npz
    gtape run cube --feed '["nan"]' -o nan.npz
    exits 0 diff narrow.npy wide.csv
    exits 0 diff column.npz wide.csv
    exits 1 diff nan.npz nan.npz
}

diff_judges_each_array_on_its_own_scale() {
    for unit in e-30 e-9 e0 e12; do
        echo "{\"g\": [1$unit, 0.5$unit, 0.0], \"loss\": 1e3}" >true.json
        echo "{\"g\": [1$unit, 0.5$unit, 0.0000001$unit], \"loss\": 1e3}" >noisy.json
        echo "{\"g\": [1$unit, 0.25$unit, 0.0], \"loss\": 1e3}" >halved.json
        exits 0 diff noisy.json true.json
        exits 1 diff halved.json true.json
        exits 1 diff noisy.json true.json --atol 0
    done
}

diff_is_not_blinded_by_a_mask_or_a_large_integer() {
    echo '[-1e9, 1.0]' >masked.json
    echo '[-1e9, 2.0]' >other.json
    exits 1 diff masked.json other.json
    echo '[-1e4, 1e-3]' >masked.json
    echo '[-1e4, -1e-3]' >other.json
    exits 1 diff masked.json other.json
    echo '[30000, 3]' >ids.json
    echo '[30001, 3]' >other.json
    exits 1 diff ids.json other.json
    exits 0 diff ids.json other.json --atol 1
}

diff_compares_what_holds_no_numbers_by_its_bytes() {
    cp "$data/archives/labelled.npz" labelled.npz
    exits 0 diff labelled.npz labelled.npz
    echo '{"x": [1, 2]}' >bare.json
    exits 1 diff labelled.npz bare.json
    holds out 'names: only in labelled.npz'
}

diff_writes_the_reports_of_a_check() {
    echo '{"a": [1, 2], "b": 3}' >first.json
    echo '{"a": [1, 5], "b": 3}' >second.json
    exits 1 diff first.json second.json --format jsonl
    holds out '"key": "a", "status": "fail"' '"index": [1]' '"key": "b", "status": "pass"'
    exits 1 diff first.json second.json -o report.xml
    holds report.xml 'tests="2" failures="1"' 'where they are 2 and 5</failure>'
}
