title: "Table 4: the results in detail"
preset: dataset
protocol: paper
pick: false
