"""Repair a table with Raha and Baran: python raha_peer.py each|last DIRTY CLEAN OUT ROW...

They see the clean table only in those rows, counted from 0. Baran predicts after `each` row and keeps what it has
found, as its own loop does, or only after the `last`, which is far quicker. This imports nothing of graphmend's, so it
runs in the peer's own environment.
"""

import sys
import warnings

import raha


def main(predicting: str, dirty: str, clean: str, out: str, *rows: str) -> None:
    detection, correction = raha.Detection(), raha.Correction()
    detection.SAVE_RESULTS = correction.SAVE_RESULTS = False
    data = detection.initialize_dataset({"name": "table", "path": dirty, "clean_path": clean})
    detection.run_strategies(data)
    detection.generate_features(data)
    detection.build_clusters(data)
    for row in map(int, rows):
        detection.sample_tuple(data)  # it also counts the labels of each cluster
        data.sampled_tuple = row
        detection.label_with_ground_truth(data)
    detection.propagate_labels(data)
    detection.predict_labels(data)

    correction.initialize_dataset(data)
    correction.initialize_models(data)
    for data.sampled_tuple in map(int, rows):
        correction.update_models(data)
        if predicting == "each" or data.sampled_tuple == int(rows[-1]):
            correction.predict_corrections(data)
    data.create_repaired_dataset(data.corrected_cells)
    data.write_csv_dataset(out, data.repaired_dataframe)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(*sys.argv[1:])
