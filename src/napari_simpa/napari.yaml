name: napari-simpa
display_name: SiMPa
categories: [Image Processing, IO, Measurement, Visualization]
contributions:
  commands:
    - id: napari-simpa.workbench
      title: Open the SiMPa workbench
      python_name: napari_simpa.gui.workbench:Workbench
    - id: napari-simpa.camera
      title: Measure the camera
      python_name: napari_simpa.gui.workbench:CameraDock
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
    - id: napari-simpa.read
      title: Open a movie, a table or a run
      python_name: napari_simpa.gui.reader:get_reader
    - id: napari-simpa.write_localizations
      title: Save the localisations
      python_name: napari_simpa.gui.writer:write_localizations
    - id: napari-simpa.write_blinks
      title: Save the merged blinks
      python_name: napari_simpa.gui.writer:write_blinks
    - id: napari-simpa.write_molecules
      title: Save the molecules
      python_name: napari_simpa.gui.writer:write_molecules
    - id: napari-simpa.write_picture
      title: Save an image with its scale
      python_name: napari_simpa.gui.writer:write_picture
  readers:
    - command: napari-simpa.read
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.btf", "*.tf8", "*.stk", "*.raw", "*.dax", "*.nd2", "*.czi",
         "*.csv", "*.hdf5", "*.parquet"]
  writers:
    - command: napari-simpa.write_localizations
      display_name: Localisations
      layer_types: [points, image*]
      filename_extensions: [.csv, .hdf5, .parquet]
    - command: napari-simpa.write_blinks
      display_name: Merged blinks
      layer_types: [points, image*]
      filename_extensions: [.csv, .hdf5, .parquet]
    - command: napari-simpa.write_molecules
      display_name: Molecules
      layer_types: [points, image*]
      filename_extensions: [.csv, .hdf5, .parquet]
    - command: napari-simpa.write_picture
      display_name: Image with scale
      layer_types: [image, points*]
      filename_extensions: [.tif, .tiff, .png]
  widgets:
    - command: napari-simpa.workbench
      display_name: Workbench
    - command: napari-simpa.camera
      display_name: Camera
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
