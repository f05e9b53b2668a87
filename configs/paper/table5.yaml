# The paper's SAMM-LV column follows this protocol; its CAS(ME)2 column follows `paper`.
title: "Table 5: the steps one by one"
preset: dataset
protocol: paper-table5
pick: false
variants:
  steps 1-2: {paper.steps: [1, 2]}
  steps 1-3: {paper.steps: [1, 2, 3]}
  steps 1-4: {paper.steps: [1, 2, 3, 4]}
  steps 1-5: {paper.steps: [1, 2, 3, 4, 5]}
  steps 1-6: {paper.steps: [1, 2, 3, 4, 5, 6]}
