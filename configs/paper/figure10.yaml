# The paper draws each step's result after merging.
title: "Figure 10: the steps one by one, merged"
preset: dataset
protocol: paper
pick: false
variants:
  step 2: {paper.steps: [1, 2, 5]}
  step 3: {paper.steps: [1, 2, 3, 5]}
  step 4: {paper.steps: [1, 2, 3, 4, 5]}
  step 6: {paper.steps: [1, 2, 3, 4, 5, 6]}
