"""Small files in scanners' formats."""

import imagecodecs
import numpy as np
import pydicom
import tifffile
from PIL import Image

TILE = 32
APERIO = {"description": "Aperio Image Library v12\n|MPP = 0.25", "metadata": None}


def tiles_of(image):
    rows, columns = image.shape[:2]
    return [image[y : y + TILE, x : x + TILE].copy() for y in range(0, rows, TILE) for x in range(0, columns, TILE)]


def write_tiles(path, tiles, shape, **options):
    options = {"photometric": "rgb", "compression": "zlib", "metadata": None} | options
    tifffile.imwrite(path, iter(tiles), shape=shape, dtype="u1", tile=(TILE, TILE), append=True, **options)


def aperio_jpeg_2000(path, rgb, compression=33003):
    stored = np.array(Image.fromarray(rgb).convert("YCbCr")) if compression == 33003 else rgb
    tiles = [imagecodecs.jpeg2k_encode(t, codecformat="j2k", mct=False, reversible=True) for t in tiles_of(stored)]
    write_tiles(path, tiles, rgb.shape, compression=compression, **APERIO)


def aperio_jpeg(path, rgb):
    tifffile.imwrite(path, rgb, tile=(TILE, TILE), compression="jpeg", **APERIO)


def with_a_gap(path, rgb, **options):
    write_tiles(path, [None if n == 5 else tile for n, tile in enumerate(tiles_of(rgb))], rgb.shape, **options)


def philips(path, rgb):
    spacing = '<Attribute Name="DICOM_PIXEL_SPACING">"0.00025" "0.00025"</Attribute>'
    description = (
        '<?xml version="1.0"?><DataObject ObjectType="DPUfsImport"><Attribute Name="PIM_DP_SCANNED_IMAGES"><Array>'
        f'<DataObject ObjectType="DPScannedImage"><Attribute Name="PIM_DP_IMAGE_TYPE">WSI</Attribute>{spacing}'
        '<Attribute Name="PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE"><Array>'
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing}</DataObject>'
        "</Array></Attribute></DataObject></Array></Attribute></DataObject>"
    )
    with_a_gap(path, rgb, description=description, software="Philips DP v1.0")


def trestle(path, rgb):
    write_tiles(path, tiles_of(rgb), rgb.shape, description="OverlapsXY=4 4;Objective Power=10", software="MedScan")


def leica(path, rgb):
    """Its bounds start at row 500 and column 700, with pixels of 250 nm."""
    rows, columns = rgb.shape[:2]
    description = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="512000" sizeY="384000"><image><pixels><dimension sizeX="{columns}" sizeY="{rows}" r="0" '
        f'ifd="0"/></pixels><view sizeX="{columns * 250}" sizeY="{rows * 250}" offsetX="175000" offsetY="125000"/>'
        "<scanSettings><objectiveSettings><objective>40</objective></objectiveSettings>"
        "<illuminationSettings><illuminationSource>brightfield</illuminationSource>"
        "</illuminationSettings></scanSettings></image></collection></scn>"
    )
    scale = {"resolution": (4e4, 4e4), "resolutionunit": "centimeter"}
    tifffile.imwrite(path, rgb, tile=(TILE, TILE), description=description, metadata=None, **scale)


def dicom(path, *planes, series="2.25.2"):
    """One level of a slide, with a tile for each focal plane."""
    file, (rows, columns) = pydicom.Dataset(), planes[0].shape[:2]
    file.file_meta = pydicom.dataset.FileMetaDataset()
    file.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    file.set_pixel_data(np.stack(planes) if planes[1:] else planes[0], "RGB", 8)
    file.SOPClassUID, file.SeriesInstanceUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage, series
    file.ImageType, file.DimensionOrganizationType = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"], "TILED_FULL"
    file.TotalPixelMatrixRows, file.TotalPixelMatrixColumns = rows, columns
    file.NumberOfFrames = file.TotalPixelMatrixFocalPlanes = len(planes)
    file.save_as(path, enforce_file_format=True)
