# The fixed-reference row is a baseline; see `torchmes compare`.
title: "Table 2: ablations"
preset: dataset
protocol: paper
pick: false
variants:
  bwMDMO: {}
  region level: {paper.level: region}
  without steps 3 and 6: {paper.steps: [1, 2, 4, 5]}
  without step 4: {paper.steps: [1, 2, 3, 5, 6]}
  without alignment: {extraction.alignment: none}
  without alignment and step 4: {extraction.alignment: none, paper.steps: [1, 2, 3, 5, 6]}
