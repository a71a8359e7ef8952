"""Deduplicate the historical people with Splink: python splink_peer.py PEOPLE.csv OUT.csv.

Its blocking, comparisons and training follow the example for this dataset in Splink's documentation. It imports nothing
of graphmend's, so it runs in the peer's own environment.
"""

import sys

import pandas as pd
import splink.comparison_library as compare
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

DISTRICT = "substr(postcode_fake, 1, 3)"
BLOCKS = [
    ("substr(first_name, 1, 3)", "substr(surname, 1, 4)"),
    ("substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"),
    *(("dob", other) for other in ("surname", "first_name", "birth_place", DISTRICT)),
    *((place, name) for place in ("postcode_fake", DISTRICT) for name in ("first_name", "surname")),
]
BEST_THRESHOLD = 0.95
"""Of 0.05, 0.2, 0.5, 0.8, 0.9, 0.95 and 0.99, it gives the best F1."""


def main(source: str, out: str) -> None:
    people = pd.read_csv(source, dtype=object)
    people = people.assign(unique_id=people.index + 1, both_names=people.first_name + " " + people.surname)
    settings = SettingsCreator(
        link_type="dedupe_only",
        blocking_rules_to_generate_predictions=[block_on(*columns) for columns in BLOCKS],
        comparisons=[
            compare.ForenameSurnameComparison("first_name", "surname", forename_surname_concat_col_name="both_names"),
            compare.DateOfBirthComparison("dob", input_is_string=True),
            compare.PostcodeComparison("postcode_fake"),
            *(compare.ExactMatch(n).configure(term_frequency_adjustments=True) for n in ("birth_place", "occupation")),
        ],
    )
    linker = Linker(DuckDBAPI().register(people), settings)
    certain = [
        block_on("first_name", "surname", "dob"),
        block_on("substr(first_name, 1, 2)", "surname", "substr(postcode_fake, 1, 2)"),
        block_on("dob", "postcode_fake"),
    ]
    linker.training.estimate_probability_two_random_records_match(certain, recall=0.6)
    linker.training.estimate_u_using_random_sampling(max_pairs=5e6)
    for columns in (("first_name", "surname"), ("dob",)):
        linker.training.estimate_parameters_using_expectation_maximisation(
            block_on(*columns), estimate_without_term_frequencies=True
        )
    pairs = linker.inference.predict(threshold_match_probability=BEST_THRESHOLD)
    groups = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, BEST_THRESHOLD).as_pandas_dataframe()
    groups.rename(columns={"unique_id": "row", "cluster_id": "entity"}).assign(confidence=1.0)[
        ["row", "entity", "confidence"]
    ].to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
