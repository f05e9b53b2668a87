title: "Table 6: plain against block-wise MDMO"
preset: dataset
protocol: paper
pick: false
variants:
  MDMO: {paper.states.block_wise: false}
  MDMO, disjoint bins: {paper.states.block_wise: false, paper.states.binning: disjoint}
  MDMO, without steps 3 and 6: {paper.states.block_wise: false, paper.steps: [1, 2, 4, 5]}
  MDMO, without step 4: {paper.states.block_wise: false, paper.steps: [1, 2, 3, 5, 6]}
  MDMO, without alignment: {paper.states.block_wise: false, extraction.alignment: none}
  MDMO, without alignment and step 4:
    {paper.states.block_wise: false, extraction.alignment: none, paper.steps: [1, 2, 3, 5, 6]}
  bwMDMO: {}
  bwMDMO, disjoint bins: {paper.states.binning: disjoint}
