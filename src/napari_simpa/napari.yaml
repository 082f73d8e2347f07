name: napari-simpa
display_name: SiMPa
categories: [Image Processing, IO, Measurement, Visualization]
contributions:
  commands:
    - id: napari-simpa.workbench
      title: Open the SiMPa workbench
      python_name: napari_simpa.gui.workbench:Workbench
    - id: napari-simpa.priors
      title: Measure and edit the priors
      python_name: napari_simpa.gui.workbench:PriorsDock
    - id: napari-simpa.run
      title: Find molecules in a movie
      python_name: napari_simpa.gui.workbench:RunDock
    - id: napari-simpa.thresholds
      title: Choose among the candidates
      python_name: napari_simpa.gui.workbench:ThresholdsDock
    - id: napari-simpa.filaments
      title: Simulate blinking filaments
      python_name: napari_simpa.gui.samples:filaments
    - id: napari-simpa.circles
      title: Simulate a circle within a circle
      python_name: napari_simpa.gui.samples:circles
  widgets:
    - command: napari-simpa.workbench
      display_name: Workbench
    - command: napari-simpa.priors
      display_name: Priors
    - command: napari-simpa.run
      display_name: Run
    - command: napari-simpa.thresholds
      display_name: Thresholds
  sample_data:
    - command: napari-simpa.filaments
      key: filaments
      display_name: Blinking filaments
    - command: napari-simpa.circles
      key: circles
      display_name: Circle within circle
