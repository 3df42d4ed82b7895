# Written by scripts/generate. Do not edit.
name: napari-pixelclust
categories:
- Segmentation
contributions:
  commands:
  - id: napari-pixelclust.cervical
    title: Cervical cells
    python_name: napari_pixelclust.gui.analysis_widgets:cervical
  - id: napari-pixelclust.malaria
    title: Malaria thin film
    python_name: napari_pixelclust.gui.analysis_widgets:malaria
  - id: napari-pixelclust.auto
    title: Automatic clustering
    python_name: napari_pixelclust.gui.method_widgets:auto
  - id: napari-pixelclust.kmeans
    title: K-means (KM)
    python_name: napari_pixelclust.gui.method_widgets:kmeans
  - id: napari-pixelclust.okm
    title: Optimized k-means (OKM)
    python_name: napari_pixelclust.gui.method_widgets:okm
  - id: napari-pixelclust.afmkm
    title: Adaptive fuzzy moving k-means (AFMKM)
    python_name: napari_pixelclust.gui.method_widgets:afmkm
  - id: napari-pixelclust.amkm
    title: Adaptive moving k-means (AMKM)
    python_name: napari_pixelclust.gui.method_widgets:amkm
  - id: napari-pixelclust.emkm1
    title: Enhanced moving k-means 1 (EMKM-1)
    python_name: napari_pixelclust.gui.method_widgets:emkm1
  - id: napari-pixelclust.emkm2
    title: Enhanced moving k-means 2 (EMKM-2)
    python_name: napari_pixelclust.gui.method_widgets:emkm2
  - id: napari-pixelclust.mkm
    title: Moving k-means (MKM)
    python_name: napari_pixelclust.gui.method_widgets:mkm
  - id: napari-pixelclust.afkm
    title: Adaptive fuzzy k-means (AFKM)
    python_name: napari_pixelclust.gui.method_widgets:afkm
  - id: napari-pixelclust.fcm
    title: Fuzzy c-means (FCM)
    python_name: napari_pixelclust.gui.method_widgets:fcm
  - id: napari-pixelclust.orfcm
    title: Outlier rejection FCM (ORFCM)
    python_name: napari_pixelclust.gui.method_widgets:orfcm
  - id: napari-pixelclust.metrics
    title: Metrics
    python_name: napari_pixelclust.gui.dock.panel:MetricsDock
  - id: napari-pixelclust.sample_pap_smear
    title: Pap smear (synthetic)
    python_name: napari_pixelclust.gui.sample_layers:pap_smear
  - id: napari-pixelclust.sample_thin_film
    title: Malaria thin film (synthetic)
    python_name: napari_pixelclust.gui.sample_layers:thin_film
  widgets:
  - command: napari-pixelclust.cervical
    display_name: Cervical cells
  - command: napari-pixelclust.malaria
    display_name: Malaria thin film
  - command: napari-pixelclust.auto
    display_name: Automatic clustering
  - command: napari-pixelclust.kmeans
    display_name: K-means (KM)
  - command: napari-pixelclust.okm
    display_name: Optimized k-means (OKM)
  - command: napari-pixelclust.afmkm
    display_name: Adaptive fuzzy moving k-means (AFMKM)
  - command: napari-pixelclust.amkm
    display_name: Adaptive moving k-means (AMKM)
  - command: napari-pixelclust.emkm1
    display_name: Enhanced moving k-means 1 (EMKM-1)
  - command: napari-pixelclust.emkm2
    display_name: Enhanced moving k-means 2 (EMKM-2)
  - command: napari-pixelclust.mkm
    display_name: Moving k-means (MKM)
  - command: napari-pixelclust.afkm
    display_name: Adaptive fuzzy k-means (AFKM)
  - command: napari-pixelclust.fcm
    display_name: Fuzzy c-means (FCM)
  - command: napari-pixelclust.orfcm
    display_name: Outlier rejection FCM (ORFCM)
  - command: napari-pixelclust.metrics
    display_name: Metrics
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
  menus:
    napari/layers/segment:
    - command: napari-pixelclust.cervical
    - command: napari-pixelclust.malaria
    - submenu: napari-pixelclust/hard
    - submenu: napari-pixelclust/moving
    - submenu: napari-pixelclust/fuzzy
    napari/layers/measure:
    - command: napari-pixelclust.metrics
    napari-pixelclust/hard:
    - command: napari-pixelclust.auto
    - command: napari-pixelclust.kmeans
    - command: napari-pixelclust.okm
    napari-pixelclust/moving:
    - command: napari-pixelclust.afmkm
    - command: napari-pixelclust.amkm
    - command: napari-pixelclust.emkm1
    - command: napari-pixelclust.emkm2
    - command: napari-pixelclust.mkm
    napari-pixelclust/fuzzy:
    - command: napari-pixelclust.afkm
    - command: napari-pixelclust.fcm
    - command: napari-pixelclust.orfcm
