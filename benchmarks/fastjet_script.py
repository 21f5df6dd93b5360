"""A typical Awkward and fastjet script: `python fastjet_script.py ALGORITHM IN OUT`.

It reads one row row_group at a time, because fastjet keeps the history of every event in memory.
"""

import sys

import awkward as ak
import fastjet
import vector

DEFINITIONS = {
    "antikt": (fastjet.antikt_algorithm, 0.4),
    "kt": (fastjet.kt_algorithm, 0.4),
    "cambridge-aachen": (fastjet.cambridge_algorithm, 0.4),
    "genkt": (fastjet.genkt_algorithm, 0.4, 0.5),
    "ee-genkt": (fastjet.ee_genkt_algorithm, 0.7, -1.0),
    "durham": (fastjet.ee_kt_algorithm,),
}


def cluster_row_groups(algorithm, path):
    definition_class = (
        fastjet.JetDefinition0Param if algorithm == "durham" else fastjet.JetDefinition
    )
    definition = definition_class(*DEFINITIONS[algorithm])
    for row_group in range(ak.metadata_from_parquet(path)["num_row_groups"]):
        events = ak.from_parquet(path, row_groups=[row_group])
        sequence = fastjet.ClusterSequence(events.particles, definition)
        jets = sequence.exclusive_jets(4) if algorithm == "durham" else sequence.inclusive_jets(5)
        yield ak.Array({"jets": jets})


if __name__ == "__main__":
    vector.register_awkward()
    ak.to_parquet_row_groups(cluster_row_groups(sys.argv[1], sys.argv[2]), sys.argv[3])
