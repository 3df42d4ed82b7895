# Written by scripts/generate. Do not edit.
name: napari-pixelclust
categories:
- Annotation
- Image Processing
- Measurement
- Segmentation
contributions:
  commands:
  - id: napari-pixelclust.case
    title: Review a slide
    python_name: napari_pixelclust.gui.widgets.case_widget:CaseWidget
  - id: napari-pixelclust.cervical
    title: Cervical cells
    python_name: napari_pixelclust.gui.widgets.analysis_widgets:cervical
  - id: napari-pixelclust.malaria
    title: Malaria thin film
    python_name: napari_pixelclust.gui.widgets.analysis_widgets:malaria
  - id: napari-pixelclust.annotate
    title: Annotate
    python_name: napari_pixelclust.gui.widgets.annotate_widget:AnnotateWidget
  - id: napari-pixelclust.batch
    title: Batch
    python_name: napari_pixelclust.gui.widgets.batch_widget:BatchWidget
  - id: napari-pixelclust.compare
    title: Compare methods
    python_name: napari_pixelclust.gui.widgets.compare_widget:CompareWidget
  - id: napari-pixelclust.metrics
    title: Metrics
    python_name: napari_pixelclust.gui.dock.panel:MetricsDock
  - id: napari-pixelclust.auto
    title: Automatic clustering
    python_name: napari_pixelclust.gui.widgets.method_widgets:auto
  - id: napari-pixelclust.competitive
    title: Competitive learning
    python_name: napari_pixelclust.gui.widgets.method_widgets:competitive
  - id: napari-pixelclust.cop_kmeans
    title: Constrained k-means (COP)
    python_name: napari_pixelclust.gui.widgets.method_widgets:cop_kmeans
  - id: napari-pixelclust.coremeans
    title: CoreMeans
    python_name: napari_pixelclust.gui.widgets.method_widgets:coremeans
  - id: napari-pixelclust.elkan
    title: Elkan's k-means
    python_name: napari_pixelclust.gui.widgets.method_widgets:elkan
  - id: napari-pixelclust.isodata
    title: ISODATA
    python_name: napari_pixelclust.gui.widgets.method_widgets:isodata
  - id: napari-pixelclust.kmeans
    title: K-means (KM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:kmeans
  - id: napari-pixelclust.kmedians
    title: K-medians
    python_name: napari_pixelclust.gui.widgets.method_widgets:kmedians
  - id: napari-pixelclust.pam
    title: K-medoids (PAM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:pam
  - id: napari-pixelclust.mean_shift
    title: Mean shift
    python_name: napari_pixelclust.gui.widgets.method_widgets:mean_shift
  - id: napari-pixelclust.okm
    title: Optimized k-means (OKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:okm
  - id: napari-pixelclust.two_phase
    title: Two-phase k-means
    python_name: napari_pixelclust.gui.widgets.method_widgets:two_phase
  - id: napari-pixelclust.afmkm
    title: Adaptive fuzzy moving k-means (AFMKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:afmkm
  - id: napari-pixelclust.amkm
    title: Adaptive moving k-means (AMKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:amkm
  - id: napari-pixelclust.emkm1
    title: Enhanced moving k-means 1 (EMKM-1)
    python_name: napari_pixelclust.gui.widgets.method_widgets:emkm1
  - id: napari-pixelclust.emkm2
    title: Enhanced moving k-means 2 (EMKM-2)
    python_name: napari_pixelclust.gui.widgets.method_widgets:emkm2
  - id: napari-pixelclust.fmkm
    title: Fuzzy moving k-means (FMKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:fmkm
  - id: napari-pixelclust.mkm
    title: Moving k-means (MKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:mkm
  - id: napari-pixelclust.afkm
    title: Adaptive fuzzy k-means (AFKM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:afkm
  - id: napari-pixelclust.bootstrap_wfcm
    title: Bootstrap-weighted FCM
    python_name: napari_pixelclust.gui.widgets.method_widgets:bootstrap_wfcm
  - id: napari-pixelclust.wfcm
    title: Feature-weighted FCM (WFCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:wfcm
  - id: napari-pixelclust.fcm
    title: Fuzzy c-means (FCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:fcm
  - id: napari-pixelclust.gustafson_kessel
    title: Gustafson-Kessel
    python_name: napari_pixelclust.gui.widgets.method_widgets:gustafson_kessel
  - id: napari-pixelclust.threshold_fcm
    title: Histogram thresholds, then FCM
    python_name: napari_pixelclust.gui.widgets.method_widgets:threshold_fcm
  - id: napari-pixelclust.lp_fcm
    title: Lp-norm FCM
    python_name: napari_pixelclust.gui.widgets.method_widgets:lp_fcm
  - id: napari-pixelclust.orfcm
    title: Outlier rejection FCM (ORFCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:orfcm
  - id: napari-pixelclust.pso_pcm
    title: PCM with Mahalanobis distance and a PSO start
    python_name: napari_pixelclust.gui.widgets.method_widgets:pso_pcm
  - id: napari-pixelclust.pcm
    title: Possibilistic c-means (PCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:pcm
  - id: napari-pixelclust.rcfcm
    title: Rival-checked FCM (RCFCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:rcfcm
  - id: napari-pixelclust.subtractive_fcm
    title: Subtractive FCM
    python_name: napari_pixelclust.gui.widgets.method_widgets:subtractive_fcm
  - id: napari-pixelclust.sfcm
    title: Suppressed FCM (S-FCM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:sfcm
  - id: napari-pixelclust.evolution_strategy
    title: Evolution strategy
    python_name: napari_pixelclust.gui.widgets.method_widgets:evolution_strategy
  - id: napari-pixelclust.genetic
    title: Genetic clustering
    python_name: napari_pixelclust.gui.widgets.method_widgets:genetic
  - id: napari-pixelclust.pso
    title: Particle swarm clustering (PSO)
    python_name: napari_pixelclust.gui.widgets.method_widgets:pso
  - id: napari-pixelclust.pappas
    title: Adaptive clustering (Pappas)
    python_name: napari_pixelclust.gui.widgets.method_widgets:pappas
  - id: napari-pixelclust.hmrf_em
    title: Hidden Markov random field (HMRF-EM)
    python_name: napari_pixelclust.gui.widgets.method_widgets:hmrf_em
  - id: napari-pixelclust.level_set
    title: K-means level set
    python_name: napari_pixelclust.gui.widgets.method_widgets:level_set
  - id: napari-pixelclust.spatial_fcm
    title: Spatial FCM
    python_name: napari_pixelclust.gui.widgets.method_widgets:spatial_fcm
  - id: napari-pixelclust.block_merge
    title: Uniform blocks, then merging
    python_name: napari_pixelclust.gui.widgets.method_widgets:block_merge
  - id: napari-pixelclust.sample_pap_smear
    title: Pap smear (synthetic)
    python_name: napari_pixelclust.gui.plugin.sample_layers:pap_smear
  - id: napari-pixelclust.sample_thin_film
    title: Malaria thin film (synthetic)
    python_name: napari_pixelclust.gui.plugin.sample_layers:thin_film
  - id: napari-pixelclust.open_analysis
    title: Open an analysis
    python_name: napari_pixelclust.gui.plugin.analysis_reader:napari_reader
  - id: napari-pixelclust.open_image
    title: Open an image with its axes and pixel size
    python_name: napari_pixelclust.gui.plugin.image_reader:napari_reader
  - id: napari-pixelclust.save_analysis
    title: Save an analysis
    python_name: napari_pixelclust.gui.plugin.analysis_writer:napari_writer
  readers:
  - command: napari-pixelclust.open_analysis
    filename_patterns:
    - '*.pixelclust.zip'
  - command: napari-pixelclust.open_image
    filename_patterns:
    - '*.png'
    - '*.jpg'
    - '*.jpeg'
    - '*.webp'
    - '*.heic'
    - '*.heif'
    - '*.tif'
    - '*.tiff'
    - '*.btf'
    - '*.tf8'
    - '*.svs'
    - '*.zarr'
    - '*.ndpi'
    - '*.mrxs'
    - '*.scn'
    - '*.bif'
    - '*.vms'
    - '*.vmu'
    - '*.svslide'
    - '*.avs'
    - '*.czi'
    - '*.dcm'
    accepts_directories: true
  writers:
  - command: napari-pixelclust.save_analysis
    layer_types:
    - labels+
    - image*
    - points*
    - shapes*
    filename_extensions:
    - .pixelclust.zip
    display_name: analysis
  widgets:
  - command: napari-pixelclust.case
    display_name: Review a slide
  - command: napari-pixelclust.cervical
    display_name: Cervical cells
  - command: napari-pixelclust.malaria
    display_name: Malaria thin film
  - command: napari-pixelclust.annotate
    display_name: Annotate
  - command: napari-pixelclust.batch
    display_name: Batch
  - command: napari-pixelclust.compare
    display_name: Compare methods
  - command: napari-pixelclust.metrics
    display_name: Metrics
  - command: napari-pixelclust.auto
    display_name: Automatic clustering
  - command: napari-pixelclust.competitive
    display_name: Competitive learning
  - command: napari-pixelclust.cop_kmeans
    display_name: Constrained k-means (COP)
  - command: napari-pixelclust.coremeans
    display_name: CoreMeans
  - command: napari-pixelclust.elkan
    display_name: Elkan's k-means
  - command: napari-pixelclust.isodata
    display_name: ISODATA
  - command: napari-pixelclust.kmeans
    display_name: K-means (KM)
  - command: napari-pixelclust.kmedians
    display_name: K-medians
  - command: napari-pixelclust.pam
    display_name: K-medoids (PAM)
  - command: napari-pixelclust.mean_shift
    display_name: Mean shift
  - command: napari-pixelclust.okm
    display_name: Optimized k-means (OKM)
  - command: napari-pixelclust.two_phase
    display_name: Two-phase k-means
  - command: napari-pixelclust.afmkm
    display_name: Adaptive fuzzy moving k-means (AFMKM)
  - command: napari-pixelclust.amkm
    display_name: Adaptive moving k-means (AMKM)
  - command: napari-pixelclust.emkm1
    display_name: Enhanced moving k-means 1 (EMKM-1)
  - command: napari-pixelclust.emkm2
    display_name: Enhanced moving k-means 2 (EMKM-2)
  - command: napari-pixelclust.fmkm
    display_name: Fuzzy moving k-means (FMKM)
  - command: napari-pixelclust.mkm
    display_name: Moving k-means (MKM)
  - command: napari-pixelclust.afkm
    display_name: Adaptive fuzzy k-means (AFKM)
  - command: napari-pixelclust.bootstrap_wfcm
    display_name: Bootstrap-weighted FCM
  - command: napari-pixelclust.wfcm
    display_name: Feature-weighted FCM (WFCM)
  - command: napari-pixelclust.fcm
    display_name: Fuzzy c-means (FCM)
  - command: napari-pixelclust.gustafson_kessel
    display_name: Gustafson-Kessel
  - command: napari-pixelclust.threshold_fcm
    display_name: Histogram thresholds, then FCM
  - command: napari-pixelclust.lp_fcm
    display_name: Lp-norm FCM
  - command: napari-pixelclust.orfcm
    display_name: Outlier rejection FCM (ORFCM)
  - command: napari-pixelclust.pso_pcm
    display_name: PCM with Mahalanobis distance and a PSO start
  - command: napari-pixelclust.pcm
    display_name: Possibilistic c-means (PCM)
  - command: napari-pixelclust.rcfcm
    display_name: Rival-checked FCM (RCFCM)
  - command: napari-pixelclust.subtractive_fcm
    display_name: Subtractive FCM
  - command: napari-pixelclust.sfcm
    display_name: Suppressed FCM (S-FCM)
  - command: napari-pixelclust.evolution_strategy
    display_name: Evolution strategy
  - command: napari-pixelclust.genetic
    display_name: Genetic clustering
  - command: napari-pixelclust.pso
    display_name: Particle swarm clustering (PSO)
  - command: napari-pixelclust.pappas
    display_name: Adaptive clustering (Pappas)
  - command: napari-pixelclust.hmrf_em
    display_name: Hidden Markov random field (HMRF-EM)
  - command: napari-pixelclust.level_set
    display_name: K-means level set
  - command: napari-pixelclust.spatial_fcm
    display_name: Spatial FCM
  - command: napari-pixelclust.block_merge
    display_name: Uniform blocks, then merging
  sample_data:
  - command: napari-pixelclust.sample_pap_smear
    key: pap_smear
    display_name: Pap smear (synthetic)
  - command: napari-pixelclust.sample_thin_film
    key: thin_film
    display_name: Malaria thin film (synthetic)
  submenus:
  - id: napari-pixelclust/hard
    label: Hard clustering
  - id: napari-pixelclust/moving
    label: Moving k-means
  - id: napari-pixelclust/fuzzy
    label: Fuzzy clustering
  - id: napari-pixelclust/population
    label: Population search
  - id: napari-pixelclust/spatial
    label: Spatial clustering
  menus:
    napari/layers/segment:
    - command: napari-pixelclust.case
    - command: napari-pixelclust.cervical
    - command: napari-pixelclust.malaria
    - command: napari-pixelclust.annotate
    - submenu: napari-pixelclust/hard
    - submenu: napari-pixelclust/moving
    - submenu: napari-pixelclust/fuzzy
    - submenu: napari-pixelclust/population
    - submenu: napari-pixelclust/spatial
    - command: napari-pixelclust.compare
    - command: napari-pixelclust.batch
    napari/layers/measure:
    - command: napari-pixelclust.metrics
    napari-pixelclust/hard:
    - command: napari-pixelclust.auto
    - command: napari-pixelclust.competitive
    - command: napari-pixelclust.cop_kmeans
    - command: napari-pixelclust.coremeans
    - command: napari-pixelclust.elkan
    - command: napari-pixelclust.isodata
    - command: napari-pixelclust.kmeans
    - command: napari-pixelclust.kmedians
    - command: napari-pixelclust.pam
    - command: napari-pixelclust.mean_shift
    - command: napari-pixelclust.okm
    - command: napari-pixelclust.two_phase
    napari-pixelclust/moving:
    - command: napari-pixelclust.afmkm
    - command: napari-pixelclust.amkm
    - command: napari-pixelclust.emkm1
    - command: napari-pixelclust.emkm2
    - command: napari-pixelclust.fmkm
    - command: napari-pixelclust.mkm
    napari-pixelclust/fuzzy:
    - command: napari-pixelclust.afkm
    - command: napari-pixelclust.bootstrap_wfcm
    - command: napari-pixelclust.wfcm
    - command: napari-pixelclust.fcm
    - command: napari-pixelclust.gustafson_kessel
    - command: napari-pixelclust.threshold_fcm
    - command: napari-pixelclust.lp_fcm
    - command: napari-pixelclust.orfcm
    - command: napari-pixelclust.pso_pcm
    - command: napari-pixelclust.pcm
    - command: napari-pixelclust.rcfcm
    - command: napari-pixelclust.subtractive_fcm
    - command: napari-pixelclust.sfcm
    napari-pixelclust/population:
    - command: napari-pixelclust.evolution_strategy
    - command: napari-pixelclust.genetic
    - command: napari-pixelclust.pso
    napari-pixelclust/spatial:
    - command: napari-pixelclust.pappas
    - command: napari-pixelclust.hmrf_em
    - command: napari-pixelclust.level_set
    - command: napari-pixelclust.spatial_fcm
    - command: napari-pixelclust.block_merge
